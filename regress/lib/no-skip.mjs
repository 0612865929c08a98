// A node:test reporter that fails the run if any test or suite is skipped or
// marked as todo. run-test adds it when JBX_NO_SKIP is set.

export default async function* forbidSkips(events) {
  for await (const { type, data } of events) {
    if (type !== 'test:pass' && type !== 'test:fail') continue;
    for (const mark of ['skip', 'todo']) {
      if ((data[mark] ?? false) === false) continue;
      process.exitCode = 1;
      yield `JBX_NO_SKIP is set, and "${data.name}" is marked ${mark}\n`;
    }
  }
}
