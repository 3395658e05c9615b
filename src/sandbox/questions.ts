import { readSync, writeSync } from 'node:fs';
import type { Socket } from 'node:net';
import { describeError, MoonsieveError } from '../model/errors.ts';
import { MB } from './protocol.ts';

// A running script cannot wait for a message, so a sandbox process puts its questions to the parent over a pipe of their
// own, and blocks until the answer comes. A question is a line of JSON. An answer is its length in four bytes, and then
// its bytes. A negative length says that they are the text of an error.
//
// A task's attachment comes over the same pipe, before any question. As part of a message it would be copied three more
// times, and so much garbage makes V8 collect its whole heap again and again.

export const QUESTIONS_FD = 4;

const LENGTH_BYTES = 4;

export type AnswerQuestion = (question: unknown) => Buffer;

function fill(buffer: Buffer): Buffer {
  const { length } = buffer;
  for (let filled = 0; filled < length; ) {
    const count = readSync(QUESTIONS_FD, buffer, filled, length - filled, null);
    if (count === 0) throw new MoonsieveError('WorkerLost', 'the parent of the sandbox process has gone');
    filled += count;
  }
  return buffer;
}

/** Only the part of this memory that has been written to counts towards the size of the process. */
const REUSED_BYTES = 16 * MB;

let reused: Buffer | undefined;

/** A sandbox process calls this when a task arrives. The next attachment may overwrite the bytes. */
export function receiveAttachment(length: number): Buffer {
  if (length > REUSED_BYTES) return fill(Buffer.allocUnsafe(length));
  reused ??= Buffer.allocUnsafe(REUSED_BYTES);
  return fill(reused.subarray(0, length));
}

/** A sandbox process calls this. It returns the answer of the function that was given with the current task. */
export function askParent(question: object): Buffer {
  const line = Buffer.from(`${JSON.stringify(question)}\n`);
  for (let sent = 0; sent < line.length; ) sent += writeSync(QUESTIONS_FD, line, sent);
  const length = fill(Buffer.allocUnsafe(LENGTH_BYTES)).readInt32BE();
  const answer = fill(Buffer.allocUnsafe(Math.abs(length)));
  if (length < 0) throw new MoonsieveError('Internal', answer.toString());
  return answer;
}

function frameAnswer(answer: AnswerQuestion, line: string): Buffer {
  const frame = (bytes: Buffer, sign: 1 | -1): Buffer => {
    const head = Buffer.allocUnsafe(LENGTH_BYTES);
    head.writeInt32BE(sign * bytes.length);
    return Buffer.concat([head, bytes]);
  };
  try {
    return frame(answer(JSON.parse(line)), 1);
  } catch (error) {
    return frame(Buffer.from(`a lookup failed: ${describeError(error)}`), -1);
  }
}

/** The parent calls this with its end of the pipe. Only one question is open at a time. */
export function answerQuestions(pipe: Socket, answer: AnswerQuestion): void {
  let line = '';
  // A failed write means that the process has died, and its 'close' event says how.
  pipe.on('error', () => {});
  pipe.setEncoding('utf8').on('data', (text: string) => {
    line += text;
    if (!text.endsWith('\n')) return;
    pipe.write(frameAnswer(answer, line));
    line = '';
  });
}
