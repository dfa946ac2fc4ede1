import { SodaError } from "../errors.js";
import { checkName, type MessageType } from "./message-type.js";

/** The message types each side of a dialog may send. A post is sent as the initiator. */
export interface Contract<
  Initiator extends MessageType = MessageType,
  Target extends MessageType = MessageType,
> {
  readonly name: string;
  readonly initiator: readonly Initiator[];
  readonly target: readonly Target[];
}

export type InitiatorTypes<C extends Contract> = C["initiator"][number];
export type TargetTypes<C extends Contract> = C["target"][number];

/** What may come back when the initiator sends `Type` on one of these contracts. */
export type RepliesTo<C extends Contract, Type> =
  C extends Contract<infer Initiator, infer Target> ? (Type extends Initiator ? Target : never) : never;

/** What the initiator may send after the target has sent `Type` on one of these contracts. */
export type FollowUpsTo<C extends Contract, Type> =
  C extends Contract<infer Initiator, infer Target> ? (Type extends Target ? Initiator : never) : never;

export function contract<
  const Initiator extends readonly MessageType[],
  const Target extends readonly MessageType[] = [],
>(
  name: string,
  sides: { initiator: Initiator; target?: Target },
): Contract<Initiator[number], Target[number]> {
  checkName("contract", name);
  const { initiator, target = [] } = sides;
  if (
    !Array.isArray(initiator) ||
    initiator.length === 0 ||
    ![...initiator, ...target].every((type) => type?.validation)
  ) {
    throw new SodaError("invalid_definition", `contract "${name}" does not list its message types`, {
      hint: "List values made by messageType(), with at least one under initiator.",
    });
  }
  return Object.freeze({ name, initiator: [...initiator], target: [...target] });
}
