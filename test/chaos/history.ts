/** An answer, and the time in which it may have been true. A change takes effect between its request and the reply. */
interface State {
  answer: string;
  /** When the request that led to it was first sent. */
  from: number;
  /** When the request that ended it was acknowledged. */
  until: number;
}

export const joinSorted = (items: readonly string[]) => items.toSorted().join();

/** Records every true answer to one question. Its changes must not overlap. */
export function createHistory(initial: string) {
  const states: State[] = [{ answer: initial, from: 0, until: Infinity }];
  return {
    /** Runs `change`, after which `answer` is the truth. */
    async record(answer: string, change: () => Promise<unknown>) {
      const previous = states.at(-1) as State;
      states.push({ answer, from: Date.now(), until: Infinity });
      await change();
      previous.until = Date.now();
    },

    /**
     * Returns when an answer that was read at `time` stopped being true. That is Infinity if it still is, and undefined if it
     * had never been true.
     */
    findEnd: (answer: string, time: number) => states.findLast((it) => it.answer === answer && it.from <= time)?.until,
  };
}

export type History = ReturnType<typeof createHistory>;
