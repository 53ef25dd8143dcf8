// The suite is only as strict as its own assertions, so Jest checks those.
import { TalaDBError } from 'taladb'
import { runCase } from '../suite'
import { equal, rejects } from '../suite/harness/assert'

test.each([
  ['0 and -0', [0], [-0]],
  ['a number and its text', 1, '1'],
  ['undefined and a missing key', { a: undefined }, {}],
  ['different keys that hold undefined', { a: undefined }, { b: undefined }],
  ['an array and an object', [], {}],
  ['arrays of different lengths', new Array(1), []],
  ['different dates', new Date(1), new Date(2)],
  ['a date and its text', new Date(1), new Date(1).toISOString()],
  ['different bytes', new Uint8Array([1]), new Uint8Array([2])],
  ['different typed arrays', new Uint8Array([1]), new Float32Array([1])],
  ['a Buffer and a Uint8Array', Buffer.from([1]), new Uint8Array([1])],
  ['a __proto__ key and a prototype', JSON.parse('{"__proto__":{}}'), Object.create({})],
  ['different __proto__ keys', JSON.parse('{"__proto__":1}'), JSON.parse('{"__proto__":2}')],
  ['different maps', new Map([[1, 1]]), new Map()],
])('equal tells apart %s', (_name, one, other) => {
  expect(() => equal({ value: one }, { value: other })).toThrow()
  expect(() => equal({ value: other }, { value: one })).toThrow()
})

test('rejects wants a rejection, a TalaDBError, its code and the named parts', async () => {
  const failure = () => Promise.reject(new TalaDBError('IO_ERROR', 'the cause'))
  const lookalike = Object.assign(new Error('IO_ERROR: the cause'), { code: 'IO_ERROR' })
  await expect(rejects(failure(), 'IO_ERROR', 'cause')).resolves.toBeInstanceOf(TalaDBError)
  await expect(rejects(Promise.resolve(), 'IO_ERROR')).rejects.toThrow()
  await expect(rejects(Promise.reject(lookalike), 'IO_ERROR')).rejects.toThrow()
  await expect(rejects(failure(), 'DISK_FULL')).rejects.toThrow()
  await expect(rejects(failure(), 'IO_ERROR', 'way out')).rejects.toThrow()
})

test('a case that fails is reported, and its databases are closed', async () => {
  const close = jest.fn()
  const host = { taladb: { openDB: async () => ({ close }) }, path: String, receiver: '' }
  const outcome = runCase(host, {
    name: 'fails',
    async run(t) {
      await t.open()
      throw new Error('the failure')
    },
  })
  await expect(outcome).rejects.toThrow('the failure')
  expect(close).toHaveBeenCalledTimes(1)
})
