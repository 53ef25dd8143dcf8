// Random queries, each compared with the same question put to a plain array.
import { equal } from '../harness/assert'
import { topic } from '../harness/case'
import { times } from '../harness/documents'
import { HOME, indexed } from './setup'

const { cases, test } = topic('WebDB against a model')
export default cases

const NUMBERS = [-1e21, -2, -0.5, 0, 1e-9, 2, 10, 2 ** 53]
const TEXTS = [
  '',
  '\0',
  'a',
  'A',
  'a\0',
  'a\x01',
  'ab',
  'aB',
  'é',
  'É',
  'a😀',
  'a\uffff',
  '木',
  '2',
  'a.',
  'a|b',
  '(a*',
  'a\\',
  'a$\n',
]
const KEYS = [false, true, ...NUMBERS, ...TEXTS]

const KEYS_OF: Record<string, (record: any) => any[]> = {
  a: ({ a }) => [a],
  '*list': ({ list }) => list,
  either: ({ a, b }) => [a, b],
  'a+b': ({ a, b }) => (a === undefined || b === undefined ? [] : [[a, b]]),
}

function order(a: any, b: any): number {
  if (Array.isArray(a)) return order(a[0], b[0]) || order(a[1], b[1])
  // 'boolean', 'number' and 'string' happen to be in the order of their keys.
  const [left, right] = typeof a === typeof b ? [a, b] : [typeof a, typeof b]
  return left < right ? -1 : left > right ? 1 : 0
}

const lower = (key: any) => (typeof key === 'string' ? key.toLowerCase() : undefined)

const ON_KEYS: Record<string, (key: any, ...args: any[]) => boolean> = {
  equals: (key, x) => order(key, x) === 0,
  notEqual: (key, x) => order(key, x) !== 0,
  above: (key, x) => typeof key === typeof x && order(key, x) > 0,
  aboveOrEqual: (key, x) => typeof key === typeof x && order(key, x) >= 0,
  below: (key, x) => typeof key === typeof x && order(key, x) < 0,
  belowOrEqual: (key, x) => typeof key === typeof x && order(key, x) <= 0,
  between: (key, x, y) => order(key, x) > 0 && order(key, y) < 0,
  anyOf: (key, x, y) => order(key, x) === 0 || order(key, y) === 0,
  noneOf: (key, x, y) => order(key, x) !== 0 && order(key, y) !== 0,
}
const ON_TEXT: typeof ON_KEYS = {
  startsWith: (key, x) => typeof key === 'string' && key.startsWith(x),
  equalsIgnoreCase: (key, x) => lower(key) === lower(x),
  startsWithIgnoreCase: (key, x) => lower(key)?.startsWith(x.toLowerCase()) ?? false,
}

for (const seed of [1, 2]) {
  test(`random queries agree with a plain array (seed ${seed})`, async (t) => {
    let state = seed
    const below = (limit: number) => (state = (state * 48271) % 0x7fffffff) % limit
    const pick = <T>(list: T[]): T => list[below(list.length)]!
    const rows = times(160, (n) => ({
      n,
      a: pick([...KEYS, undefined]),
      b: pick([...KEYS, undefined]),
      list: times(below(4), () => pick(KEYS)),
    }))
    const index = ['a', '*list', { name: 'either', def: ['a', 'b'] }, 'a+b']
    const files = Object.fromEntries(rows.map((row) => [`/${1000 + row.n}.json`, row]))
    const { items } = await indexed(t, { index }, files)

    for (let round = 0; round < 150; round++) {
      const name = pick(Object.keys(KEYS_OF))
      const onText = name !== 'a+b' && below(3) === 0
      const [method, holds] = pick(Object.entries(onText ? ON_TEXT : ON_KEYS))
      const operand = () =>
        name === 'a+b' ? [pick(KEYS), pick(KEYS)] : pick(onText ? TEXTS : KEYS)
      const args = times(holds.length - 1, operand)
      const [reversed, step, offset, limit] = [below(2), 1 + below(3), below(3), pick([1, 7, 999])]

      const expected = rows
        .flatMap((row) => {
          const keys = KEYS_OF[name]!(row).filter((key) => key !== undefined && holds(key, ...args))
          const [key] = (method.endsWith('Case') ? keys.map(lower) : keys).sort(order)
          return keys.length > 0 && row.n % step === 0 ? [{ key, n: row.n }] : []
        })
        .sort((x, y) => (order(x.key, y.key) || x.n - y.n) * (reversed ? -1 : 1))
        .slice(offset, offset + limit)
        .map(({ n }) => `${HOME}/${1000 + n}.json`)

      const clause = items.where(name)
      const query = clause[method](...args)
      query.offset(offset).limit(limit)
      if (reversed) query.reverse()
      if (step > 1) query.filter(({ n }: any) => n % step === 0)
      const label = JSON.stringify({ name, method, args, reversed, step, offset, limit })
      equal(await query.urls(), expected, label)
      equal(await query.count(), expected.length, label)
      equal((await query.last())?.getRecordURL(), expected.pop(), label)
    }
  })
}
