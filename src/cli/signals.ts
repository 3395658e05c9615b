/** The name of the first signal that asks the process to stop. From this call on, neither ends it. */
export function nextSignal(): Promise<string> {
  return new Promise((resolve) => {
    for (const name of ['SIGTERM', 'SIGINT']) process.on(name, resolve);
  });
}
