import { fork } from "node:child_process";
import { once } from "node:events";

/** Starts a program of this folder. `ask` sends it a message, and returns its answer. It ends with this process. */
export function startProcess(name, argv = []) {
  const child = fork(new URL(`./${name}.mjs`, import.meta.url), argv);
  const answer = async () => (await once(child, "message"))[0];
  return {
    answer,
    ask(message) {
      child.send(message);
      return answer();
    },
    stop() {
      child.disconnect();
      return once(child, "exit");
    },
  };
}
