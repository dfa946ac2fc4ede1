import type { Change } from "./feed.js";
import { type Cause, type Dependent, type Shape, topicsOf } from "./shape.js";

/** Finds the dependents that a change concerns, at a cost that does not grow with the others. */
export class Dependents {
  readonly #byTopic = new Map<string, Set<Dependent>>();

  add(shape: Shape, dependent: Dependent): void {
    const topics = shape.topics(dependent.parameters);
    shape.dependents.set(dependent, topics);
    for (const topic of topics)
      this.#byTopic.set(topic, (this.#byTopic.get(topic) ?? new Set()).add(dependent));
  }

  remove(shape: Shape, dependent: Dependent): void {
    for (const topic of shape.dependents.get(dependent) ?? []) {
      const listeners = this.#byTopic.get(topic);
      if (listeners?.delete(dependent) && listeners.size === 0) this.#byTopic.delete(topic);
    }
    shape.dependents.delete(dependent);
  }

  /** After a shape's tables or keys have changed. */
  refile(shape: Shape): void {
    for (const dependent of [...shape.dependents.keys()]) {
      this.remove(shape, dependent);
      this.add(shape, dependent);
    }
  }

  hear(changes: readonly Change[]): void {
    for (const { table, operation, keys } of changes) {
      for (const topic of [table, ...topicsOf(table, keys)])
        for (const dependent of this.#byTopic.get(topic) ?? []) dependent.stale(operation);
    }
  }

  stale(shape: Shape, cause?: Cause): void {
    for (const dependent of shape.dependents.keys()) dependent.stale(cause);
  }
}
