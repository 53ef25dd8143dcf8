// What the writers do, and a model of what must come of it. A step depends only on the seed, the
// writer and its number, so a writer can resume anywhere and the runner can replay it.
import { seeded } from './random.mjs'

const LANES = 8
export const TALLY = { collection: 'tallies', id: 'transactions' }
export const COLLECTIONS = [
  ...Array.from({ length: LANES }, (_, lane) => `notes${lane}`),
  TALLY.collection,
]

/** The life of a group of documents. Each phase touches every `nth` of them. */
const PHASES = [
  { op: 'insert', nth: 1 },
  { op: 'update', nth: 1, draft: true },
  { op: 'update', nth: 2, draft: false },
  { op: 'delete', nth: 3 },
  { op: 'insert', nth: 6 },
  { op: 'update', nth: 1, draft: true },
]

export function plan({ seed, groupSize }, writer, step) {
  const lane = step % LANES
  const round = Math.floor(step / LANES)
  const group = `${writer}-${Math.floor(round / PHASES.length)}-${lane}`
  const { op, nth, draft } = PHASES[round % PHASES.length]
  const size = 1 + Math.floor(seeded(seed, group)() * groupSize)
  const random = seeded(seed, writer, step)
  return {
    op,
    draft,
    collection: COLLECTIONS[lane],
    ids: Array.from({ length: Math.ceil(size / nth) }, (_, at) => `${group}-${at * nth}`),
    fields: { writer, step, text: `"é😀" ${random()}` },
    // An insert cannot be repeated, so it must commit together with the writer's progress.
    inTransaction: op === 'insert' || random() < 0.5,
    rollsBackFirst: random() < 0.2,
  }
}

export const DELETED = 'deleted'

/** Tells one state of a document from its others. */
export const markOf = (fields) => fields.step ?? fields.count

export class Model {
  /** Both by `collection/id`. */
  documents = new Map()
  histories = new Map()
  events = 0
  /** How many steps each writer has taken. */
  steps = []

  constructor(scenario) {
    this.scenario = scenario
  }

  advance(writer, steps) {
    for (this.steps[writer] ??= 0; this.steps[writer] < steps; this.steps[writer]++)
      this.#take(plan(this.scenario, writer, this.steps[writer]))
  }

  #take({ op, draft, collection, ids, fields, inTransaction }) {
    for (const key of ids.map((id) => `${collection}/${id}`)) {
      const before = this.documents.get(key)
      if (op === 'insert') this.#record(key, { ...fields, edits: 0 })
      else if (op === 'delete') this.#record(key, undefined)
      else if (before) {
        this.#record(key, { ...fields, edits: before.edits + 1, ...(draft && { draft }) })
      }
    }
    if (!inTransaction) return
    const key = `${TALLY.collection}/${TALLY.id}`
    this.#record(key, { count: (this.documents.get(key)?.count ?? 0) + 1 })
  }

  #record(key, document) {
    this.events++
    if (document) this.documents.set(key, document)
    else this.documents.delete(key)
    if (!this.histories.has(key)) this.histories.set(key, [])
    this.histories.get(key).push(document ? markOf(document) : DELETED)
  }
}
