import { useState } from 'react'
import { type Action, useAction } from '../ui/useAction'
import { runBenchmark, type Timing } from './benchmark'
import { greet, report } from './server'
import { type Outcome, runSuite, total } from './suite'

export interface Diagnostics extends Omit<Action, 'run'> {
  outcomes: Outcome[]
  timings: Timing[]
  startSuite(): void
  startBenchmark(): void
  /** Runs both, and gives the server its verdict. */
  startSelfTest(): void
}

export function useDiagnostics(): Diagnostics {
  const { busy, failure, run } = useAction()
  const [outcomes, setOutcomes] = useState<Outcome[]>([])
  const [timings, setTimings] = useState<Timing[]>([])

  async function suite(attempts: number): Promise<void> {
    setOutcomes([])
    await greet(attempts)
    await runSuite((outcome) => setOutcomes((earlier) => [...earlier, outcome]))
  }

  async function benchmark(): Promise<Timing[]> {
    setTimings([])
    const measured = await runBenchmark()
    setTimings(measured)
    return measured
  }

  async function selfTest(): Promise<void> {
    try {
      await suite(60)
      await report({ kind: 'end', total, timings: await benchmark() })
    } catch (error) {
      // If the server is what failed, the first error says so better, and it times out by itself.
      await report({ kind: 'error', error: String(error) }).catch(() => {})
      throw error
    }
  }

  return {
    busy,
    failure,
    outcomes,
    timings,
    startSuite: () => run(() => suite(1)),
    startBenchmark: () => run(benchmark),
    startSelfTest: () => run(selfTest),
  }
}
