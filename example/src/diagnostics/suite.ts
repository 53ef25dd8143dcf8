import * as taladb from 'taladb'
import * as webdb from 'taladb/webdb'
import { cases, runCase } from './cases'
import { receiver, report } from './server'

export interface Outcome {
  name: string
  error?: string
}

export const total = cases.length

/** Runs TalaDB's behavioural suite, and tells the screen and the server of each case. */
export async function runSuite(onOutcome: (outcome: Outcome) => void): Promise<void> {
  for (const each of cases) {
    const files: string[] = []
    const path = (name: string): string => {
      files.push(name)
      return name
    }
    const outcome: Outcome = { name: each.name }
    try {
      await runCase({ taladb, webdb, receiver, path }, each)
    } catch (error) {
      outcome.error = String(error)
    }
    // Some of the names are meant to be unusable, so deleting them fails too.
    await Promise.allSettled(files.map((name) => taladb.deleteDB(name)))
    onOutcome(outcome)
    await report({ kind: 'case', ...outcome })
  }
}
