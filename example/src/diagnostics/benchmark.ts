import { type Collection, deleteDB, openDB } from 'taladb'
import { median, time } from '../../../bench/measure.mjs'

export interface Timing {
  name: string
  /** The median of the rounds. */
  ms: number
}

interface Row {
  _id?: string
  title: string
  group: number
  stars: number
}

const FILE = 'benchmark.db'
const ROWS = 10_000
const GROUPS = 100

function rows(count: number): Row[] {
  return Array.from({ length: count }, (_, at) => ({
    title: `Note number ${at}`,
    group: at % GROUPS,
    stars: 0,
  }))
}

/** Times common operations with the default durability, in a file that is deleted afterwards. */
export async function runBenchmark(): Promise<Timing[]> {
  const timings: Timing[] = []

  /** `work` gives how many documents it touched, so that a wrong answer is never timed. */
  async function measure(
    name: string,
    { rounds, expected }: { rounds: number; expected: number },
    work: (round: number) => Promise<number>,
  ): Promise<void> {
    const times: number[] = []
    for (let round = 0; round < rounds; round++) {
      const { ms, result } = await time(() => work(round))
      if (result !== expected) throw new Error(`${name}: got ${result}, expected ${expected}.`)
      times.push(ms)
    }
    timings.push({ name, ms: median(times) })
  }

  await deleteDB(FILE)
  const db = await openDB(FILE)
  try {
    const table = (round: number): Collection<Row> => db.collection<Row>(`round${round}`)
    const [notes, batch] = [table(0), rows(ROWS)]
    const all = { rounds: 3, expected: ROWS }
    const group = { rounds: 25, expected: ROWS / GROUPS }
    const one = { rounds: 50, expected: 1 }

    await measure('Insert 10,000', all, async (at) => (await table(at).insertMany(batch)).length)
    await measure('Read 10,000', all, async () => (await notes.find()).length)
    await measure('Scan for 100', group, async (at) => (await notes.find({ group: at })).length)
    await notes.createIndex('group')
    await measure(
      'Find 100 by index',
      group,
      async (at) => (await notes.find({ group: at })).length,
    )

    const ids = (await notes.find({}, { limit: one.rounds })).map((row) => row._id)
    await measure('Find one by id', one, async (at) =>
      Number((await notes.findOne({ _id: ids[at] })) !== null),
    )
    await measure('Update one', one, async (at) =>
      Number(await notes.updateOne({ _id: ids[at] }, { $inc: { stars: 1 } })),
    )
  } finally {
    await db.close()
    await deleteDB(FILE)
  }
  return timings
}
