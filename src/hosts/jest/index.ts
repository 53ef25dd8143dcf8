// The file that an app lists in Jest's `setupFilesAfterEnv`.
import * as shared from '../../public'
import { Sandbox, type Undo } from './sandbox'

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

// Likewise a scope's `beforeAll` and `afterAll` hooks are undone after the last of them. A scope
// may get several marks, of which the first to end holds its starting point, and the last is on
// top. The hooks of a scope whose tests are all skipped never run, so its marks never count.
const marks: { undo: Promise<Undo>; ended: boolean }[] = []
function undoIfLast(begin: () => Promise<Undo> = () => sandbox.save()): void {
  let mark: (typeof marks)[number]
  beforeAll(async () => {
    marks.push((mark = { undo: begin(), ended: false }))
    await mark.undo
  })
  afterAll(async () => {
    mark.ended = true
    if (mark !== marks.at(-1)) return
    const [first] = marks.splice(marks.findIndex(({ ended }) => ended))
    await first!.undo.then((undo) => undo())
  })
}
undoIfLast(async () => () => sandbox.remove())
hooks.beforeAll = (...hook) => {
  undoIfLast()
  beforeAll(...hook)
}
hooks.afterAll = (...hook) => {
  afterAll(...hook)
  undoIfLast()
}
