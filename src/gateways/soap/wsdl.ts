import type { WebEndpoint } from "../catalog.js";
import type { Method } from "../method.js";
import { DECLARATION, escapeLabel, xmlName } from "../xml-text.js";
import { type Form, messagesOf, type Slot, type Structure } from "./forms.js";
import { PROBLEM } from "./namespaces.js";

const BINDINGS = [
  { prefix: "soap", suffix: "Soap", namespace: "http://schemas.xmlsoap.org/wsdl/soap/" },
  { prefix: "soap12", suffix: "Soap12", namespace: "http://schemas.xmlsoap.org/wsdl/soap12/" },
];

const POLICY = `
  <wsp:Policy wsu:Id="Reliable" xmlns:wsu="http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-wssecurity-utility-1.0.xsd"
      xmlns:wsam="http://www.w3.org/2007/05/addressing/metadata" xmlns:wsrmp="http://docs.oasis-open.org/ws-rx/wsrmp/200702">
    <wsp:ExactlyOne><wsp:All>
      <wsrmp:RMAssertion><wsp:Policy>
        <wsrmp:DeliveryAssurance><wsp:Policy><wsrmp:ExactlyOnce/><wsrmp:InOrder/></wsp:Policy></wsrmp:DeliveryAssurance>
      </wsp:Policy></wsrmp:RMAssertion>
      <wsam:Addressing><wsp:Policy><wsam:AnonymousResponses/></wsp:Policy></wsam:Addressing>
    </wsp:All></wsp:ExactlyOne>
  </wsp:Policy>`;

const FAULT_SCHEMA = `
    <xsd:schema targetNamespace="${PROBLEM}" elementFormDefault="qualified">
      <xsd:element name="Problem"><xsd:complexType><xsd:sequence>
        <xsd:element name="status" type="xsd:int"/>
        <xsd:element name="code" type="xsd:string" minOccurs="0"/>
      </xsd:sequence></xsd:complexType></xsd:element>
    </xsd:schema>`;

/** WSDL 1.1, in the wrapped document/literal style, with a binding for each version of SOAP. */
export function wsdl(
  { name, namespace, description, requireSequence }: WebEndpoint,
  address: string,
  methods: Map<string, Method>,
): string {
  const wrappers = [...methods.keys()].flatMap((method) => [method, `${method}Response`]);
  const types = new Types([...wrappers, `${name}Port`, "Problem"]);
  const each = (write: (name: string, method: Method) => string) =>
    [...methods].map(([name, method]) => write(name, method)).join("");
  const elements = each((name, method) => {
    const { request, response } = messagesOf(name, method);
    return `
      <xsd:element name="${name}"><xsd:complexType>${types.sequence(request)}</xsd:complexType></xsd:element>
      <xsd:element name="${name}Response"><xsd:complexType>${types.sequence(response)}</xsd:complexType></xsd:element>`;
  });
  const messages = each(
    (name) => `
  <wsdl:message name="${name}In"><wsdl:part name="parameters" element="tns:${name}"/></wsdl:message>
  <wsdl:message name="${name}Out"><wsdl:part name="parameters" element="tns:${name}Response"/></wsdl:message>`,
  );
  const operations = each(
    (name, method) => `
    <wsdl:operation name="${name}">${documentation(method.description)}
      <wsdl:input message="tns:${name}In"/><wsdl:output message="tns:${name}Out"/><wsdl:fault name="Problem" message="tns:Problem"/>
    </wsdl:operation>`,
  );
  const target = escapeLabel(namespace);
  // Bindings of their own, since WCF takes an optional policy for a required one.
  const reliable = BINDINGS.map(({ prefix, suffix }) => ({
    prefix,
    suffix: `Reliable${suffix}`,
    policy: '<wsp:PolicyReference URI="#Reliable"/>',
  }));
  const offered = [
    ...(requireSequence ? [] : BINDINGS.map((plain) => ({ ...plain, policy: "" }))),
    ...reliable,
  ];
  const bindings = offered.map(
    ({ prefix, suffix, policy }) => `
  <wsdl:binding name="${name}${suffix}" type="tns:${name}Port">${policy}
    <${prefix}:binding style="document" transport="http://schemas.xmlsoap.org/soap/http"/>${each(
      (name) => `
    <wsdl:operation name="${name}">
      <${prefix}:operation soapAction="${target.replace(/\/$/, "")}/${name}" style="document"/>
      <wsdl:input><${prefix}:body use="literal"/></wsdl:input>
      <wsdl:output><${prefix}:body use="literal"/></wsdl:output>
      <wsdl:fault name="Problem"><${prefix}:fault name="Problem" use="literal"/></wsdl:fault>
    </wsdl:operation>`,
    )}
  </wsdl:binding>`,
  );
  const ports = offered.map(
    ({ prefix, suffix }) => `
    <wsdl:port name="${name}${suffix}" binding="tns:${name}${suffix}"><${prefix}:address location="${escapeLabel(address)}"/></wsdl:port>`,
  );
  return `${DECLARATION}
<wsdl:definitions name="${name}" targetNamespace="${target}" xmlns:tns="${target}" xmlns:problem="${PROBLEM}"
    xmlns:wsdl="http://schemas.xmlsoap.org/wsdl/" xmlns:xsd="http://www.w3.org/2001/XMLSchema" xmlns:wsp="http://www.w3.org/ns/ws-policy"
    ${BINDINGS.map(({ prefix, namespace }) => `xmlns:${prefix}="${namespace}"`).join(" ")}>${POLICY}
  <wsdl:types>
    <xsd:schema targetNamespace="${target}" elementFormDefault="qualified">${elements}${types.definitions}
    </xsd:schema>${FAULT_SCHEMA}
  </wsdl:types>
  <wsdl:message name="Problem"><wsdl:part name="detail" element="problem:Problem"/></wsdl:message>${messages}
  <wsdl:portType name="${name}Port">${operations}
  </wsdl:portType>${bindings.join("")}
  <wsdl:service name="${name}">${documentation(description)}${ports.join("")}
  </wsdl:service>
</wsdl:definitions>
`;
}

function documentation(text: string | null | undefined): string {
  return text ? `<wsdl:documentation>${escapeLabel(text)}</wsdl:documentation>` : "";
}

/** Java's generators make a class of each type and element, and names that differ only in case or punctuation collide. */
function classOf(name: string): string {
  return name.toLowerCase().replace(/[_.-]/g, "");
}

/** Names the types of a schema, and defines each once. */
class Types {
  definitions = "";
  readonly #names = new Map<Form, string>();
  /** By class. A type has no body while it is being defined. */
  readonly #types = new Map<string, { name: string; body?: string }>();
  readonly #reserved: Set<string>;

  /** `reserved` names what else becomes a class. */
  constructor(reserved: string[]) {
    this.#reserved = new Set(reserved.map(classOf));
  }

  sequence({ fields }: Structure): string {
    const elements = [...fields].map(([name, field]) =>
      this.#element(name, field, field.required ? "" : ' minOccurs="0"'),
    );
    return `<xsd:sequence>${elements.join("")}\n      </xsd:sequence>`;
  }

  #element(name: string, { form, nullable }: Slot, occurs: string): string {
    const note =
      form.kind === "json"
        ? "><xsd:annotation><xsd:documentation>JSON text</xsd:documentation></xsd:annotation></xsd:element>"
        : "/>";
    return `\n        <xsd:element name="${name}" type="${this.#nameOf(form)}"${occurs}${nullable ? ' nillable="true"' : ""}${note}`;
  }

  #nameOf(form: Form): string {
    if ("xsd" in form && !form.labels) return `xsd:${form.xsd}`;
    const known = this.#names.get(form);
    if (known) return `tns:${known}`;
    let title = xmlName(form.title ?? "");
    while (this.#reserved.has(classOf(title))) title += "Type";
    const namesake = this.#types.get(classOf(title));
    let name = title;
    for (let n = 2; this.#types.has(classOf(name)) || this.#reserved.has(classOf(name)); n++)
      name = `${title}${n}`;
    // Named before its body is written, which may refer to it.
    this.#names.set(form, name);
    this.#types.set(classOf(name), { name });
    const body = this.#body(form);
    if (namesake?.body === body) {
      // The same type, met in another method.
      this.#types.delete(classOf(name));
      this.#names.set(form, namesake.name);
      return `tns:${namesake.name}`;
    }
    this.#types.set(classOf(name), { name, body });
    const kind = "xsd" in form ? "simpleType" : "complexType";
    this.definitions += `\n      <xsd:${kind} name="${name}">${body}</xsd:${kind}>`;
    return `tns:${name}`;
  }

  #body(form: Form): string {
    const many = ' minOccurs="0" maxOccurs="unbounded"';
    if (form.kind === "structure") return this.sequence(form);
    if (form.kind === "list")
      return `<xsd:sequence>${this.#element("item", form.item, many)}\n      </xsd:sequence>`;
    if (form.kind === "columns")
      return `<xsd:sequence><xsd:any processContents="skip"${many}/></xsd:sequence>`;
    const values = form.labels?.map((label) => `<xsd:enumeration value="${escapeLabel(label)}"/>`);
    return `<xsd:restriction base="xsd:string">${values?.join("")}</xsd:restriction>`;
  }
}
