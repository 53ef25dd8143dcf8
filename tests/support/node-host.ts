import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import * as taladb from 'taladb'
import * as webdb from 'taladb/webdb'
import { type Case, runCase, type SuiteHost } from '../suite'
import { CASE_LIMIT_MS, CLEAN_UP_LIMIT_MS } from '../suite/harness/case'
import { startReceiver } from './receiver.mjs'

/**
 * Gives a Jest file a scratch folder and a receiver. Returns a `test` whose body gets the suite's
 * context, with its time limit and clean-up.
 */
export function testsOnNode() {
  let folder: string
  let receiver: Awaited<ReturnType<typeof startReceiver>>
  let host: SuiteHost

  beforeAll(async () => {
    folder = mkdtempSync(join(tmpdir(), 'taladb-'))
    receiver = await startReceiver()
    host = { taladb, webdb, path: (name) => join(folder, name), receiver: receiver.url }
  })

  afterAll(async () => {
    await receiver.close()
    rmSync(folder, { recursive: true })
  })

  // Jest's limit lies beyond the harness's own, whose message says more.
  const limitMs = CASE_LIMIT_MS + CLEAN_UP_LIMIT_MS + 1000
  return (name: string, run: Case['run']) => test(name, () => runCase(host, { name, run }), limitMs)
}
