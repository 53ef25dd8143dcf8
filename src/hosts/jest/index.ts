// The file that an app lists in Jest's `setupFilesAfterEnv`.
import * as shared from '../../public'
import { Sandbox } from './sandbox'

type Hook = (action: () => unknown, timeoutMs?: number) => void

declare const jest: { doMock(name: string, factory: () => unknown): void } | undefined
const hooks = globalThis as unknown as Record<`${'before' | 'after'}${'Each' | 'All'}`, Hook>
const { beforeEach, afterEach, beforeAll, afterAll } = hooks

if (typeof jest === 'undefined' || typeof afterEach !== 'function') {
  throw new shared.TalaDBError(
    'INVALID_CONFIG',
    `List 'taladb/jest' under "setupFilesAfterEnv" in Jest's config, not "setupFiles", and leave ` +
      '"injectGlobals" on. It needs the hooks to reset the databases between tests.',
  )
}

const sandbox = new Sandbox()
const taladb = { __esModule: true, ...shared, ...sandbox.api }
jest.doMock('taladb', () => taladb)

// Jest runs a scope's after-hooks in the order of their definition, which puts this file's first.
// The reset must come last, or what a component writes as it unmounts would reach the next test.
// So each later hook is followed by one of ours, and the last of those to run does the reset.
const due = new Set<symbol>()
function resetIfLast(): void {
  const turn = Symbol()
  beforeEach(() => (due.add(turn).size === 1 ? sandbox.beginTest() : undefined))
  afterEach(() => (due.delete(turn) && due.size === 0 ? sandbox.endTest() : undefined))
}
resetIfLast()
hooks.afterEach = (...hook) => {
  afterEach(...hook)
  resetIfLast()
}

// Likewise the removal, since a top-level `afterAll` may still use its database. The hooks of a
// scope whose tests are all skipped never run, so only scopes that were entered count.
let removals = 0
function removeIfLast(): void {
  beforeAll(() => void removals++)
  afterAll(() => (--removals === 0 ? sandbox.remove() : undefined))
}
removeIfLast()
hooks.afterAll = (...hook) => {
  afterAll(...hook)
  removeIfLast()
}
