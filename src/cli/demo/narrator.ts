import { contract, jsonSchema, messageType, type Poster, service } from "../../index.js";

export interface Line {
  from: string;
  /** Nobody, for what a service does by itself. */
  to: string;
  text: string;
}

const NAME = "soda_demo/narrator";
const Said = messageType(
  "soda_demo/Said",
  jsonSchema<Line>({ type: "object", required: ["from", "to", "text"] }),
);
const Narration = contract("soda_demo/Narration", { initiator: [Said] });

/** A post commits with its handler, so the story holds only what took effect. One key keeps it in order. */
export async function tell(poster: Poster, from: string, to: string, text: string): Promise<void> {
  await poster.post(NAME, Said, { from, to, text }, { key: "story" });
}

export function narrator(show: (line: Line) => void) {
  return service(NAME, { contracts: [Narration], on: { [Said.name]: ({ body }) => show(body) } });
}
