const escaped = (value) => String(value).replaceAll("&", "&amp;").replaceAll("<", "&lt;");

/** A SOAP 1.1 call. */
export function envelope(method, input, header = "") {
  const fields = Object.entries(input).map(([name, value]) => `<${name}>${escaped(value)}</${name}>`);
  return wrapped(header, `<${method} xmlns="http://tempuri.org">${fields.join("")}</${method}>`);
}

export function wrapped(header, body) {
  return `<?xml version="1.0" encoding="utf-8"?><s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/">${header}<s:Body>${body}</s:Body></s:Envelope>`;
}
