// The behavioural suite. It runs unchanged on every host, so it uses only ES2020, timers, fetch
// and console. A new topic is a new file, listed here.
import * as crud from './crud'
import { type Case, runCase, type SuiteHost } from './harness/case'

export { type Case, runCase, type SuiteHost }

export const cases: Case[] = [crud].flatMap((topic) => topic.cases)

/** Runs every case in turn, and reports each as it ends. */
export async function runSuite(
  host: SuiteHost,
  report: (name: string, error: Error | undefined) => void,
): Promise<{ passed: number; failed: number }> {
  let failed = 0
  for (const each of cases) {
    const error = await runCase(host, each).then(
      () => undefined,
      (thrown) => (thrown instanceof Error ? thrown : new Error(String(thrown))),
    )
    if (error) failed += 1
    report(each.name, error)
  }
  return { passed: cases.length - failed, failed }
}
