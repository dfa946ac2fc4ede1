import { SodaError } from "../errors.js";
import { type About, aboutOf } from "./about.js";
import { checkName, type MessageType } from "./message-type.js";
import { checkOptionNames, type OptionNames } from "./options.js";
import { type Move, type Protocol, type ProtocolSource, protocolOf, type Side } from "./protocol.js";

/** The message types each side of a dialog may send. A post is sent as the initiator. */
export interface Contract<
  Initiator extends MessageType = MessageType,
  Target extends MessageType = MessageType,
> extends About {
  readonly name: string;
  readonly initiator: readonly Initiator[];
  readonly target: readonly Target[];
  readonly protocol?: Protocol | null;
}

export type InitiatorTypes<C extends Contract> = C["initiator"][number];
export type TargetTypes<C extends Contract> = C["target"][number];

/** What may come back when the initiator sends `Type` on one of these contracts. */
export type RepliesTo<C extends Contract, Type> =
  C extends Contract<infer Initiator, infer Target> ? (Type extends Initiator ? Target : never) : never;

/** What the initiator may send after the target has sent `Type` on one of these contracts. */
export type FollowUpsTo<C extends Contract, Type> =
  C extends Contract<infer Initiator, infer Target> ? (Type extends Target ? Initiator : never) : never;

const OPTIONS: OptionNames<Parameters<typeof contract>[1]> = {
  initiator: true,
  target: true,
  protocol: true,
  winner: true,
  description: true,
  concepts: true,
};

export function contract<
  const Initiator extends readonly MessageType[],
  const Target extends readonly MessageType[] = [],
  State extends string = never,
>(
  name: string,
  sides: About & {
    initiator: Initiator;
    target?: Target;
    /** The orders in which the messages may come. Null removes a stored protocol. */
    protocol?: ProtocolSource<NoInfer<Move<Initiator[number]["name"], Target[number]["name"]>>, State> | null;
    /** Whose message counts as the first when two cross in flight. The default is the initiator. */
    winner?: Side;
  },
): Contract<Initiator[number], Target[number]> {
  checkName("contract", name);
  checkOptionNames(`contract "${name}"`, sides, OPTIONS);
  const { initiator, target = [], protocol, winner = "initiator" } = sides ?? {};
  if (
    !Array.isArray(initiator) ||
    !Array.isArray(target) ||
    initiator.length === 0 ||
    ![...initiator, ...target].every((type) => type?.validation)
  ) {
    throw new SodaError("invalid_definition", `contract "${name}" does not list its message types`, {
      hint: "Write { initiator: [Type], target: [Type] }, with values made by messageType(). The target's may be left out.",
    });
  }
  const lists = { initiator: [...initiator], target: [...target] };
  return Object.freeze({
    name,
    ...lists,
    ...aboutOf(`contract "${name}"`, sides),
    ...(protocol !== undefined && {
      protocol: protocol === null ? null : protocolOf(name, lists, protocol as ProtocolSource, winner),
    }),
  });
}
