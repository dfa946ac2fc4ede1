import { SaxesParser } from "saxes";
import { envelope } from "../support/envelope.mjs";
import * as steps from "./steps.mjs";

export { open } from "./http.mjs";

/** Returns the text of each element of the answer that has the name `wanted`. */
async function invoke({ call }, method, input, wanted = `${method}Result`) {
  const headers = { "content-type": "text/xml; charset=utf-8" };
  const response = await call("/depot", { headers, body: envelope(method, input) });
  const parser = new SaxesParser({ xmlns: true, position: false });
  const found = [];
  let text;
  parser.on("opentag", () => {
    text = "";
  });
  parser.on("text", (more) => {
    text += more;
  });
  parser.on("closetag", ({ local }) => local === wanted && found.push(text));
  parser.write(await response.text()).close();
  return found;
}

const ask = async (job, { isXml, body }) =>
  (await (isXml ? invoke(job, "askInXml", { body }) : invoke(job, "ask", body)))[0];

export const cells = [
  { ...steps.requests, size: 20, each: ask },
  { ...steps.largeResult, size: 2000, all: (job) => invoke(job, "allStock", {}, "note") },
  { ...steps.largeBody, each: ask },
];
