// Stand-ins for the world outside the database, which the demo can make misbehave.

export class PrinterJam extends Error {}

class LabelPrinter {
  #jammed = false;

  jam(): void {
    this.#jammed = true;
  }

  print(): void {
    if (!this.#jammed) return;
    this.#jammed = false;
    throw new PrinterJam("the label printer jammed");
  }
}

class Bank {
  #answering = Promise.resolve();
  recover = (): void => {};

  /** No call returns until it recovers. */
  hang(): void {
    this.#answering = new Promise((resolve) => {
      this.recover = resolve;
    });
  }

  checkCard(): Promise<void> {
    return this.#answering;
  }
}

export const labelPrinter = new LabelPrinter();
export const bank = new Bank();
