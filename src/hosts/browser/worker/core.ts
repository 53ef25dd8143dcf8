// The WebAssembly module, with text in place of its addresses. The other side is rust/wasm.
import type { Files } from './files'
import { Refusal } from './folder'

interface Exports {
  memory: WebAssembly.Memory
  reserve(length: number): number
  command(text: number, length: number): void
  submit(text: number, length: number, client: number, settled: number): void
  finish(): number
  checkpoint(): number
}

/** Where the messages for clients go. */
export interface Post {
  post(client: number, message: string): void
  wake(client: number): void
}

/** The module stopped half way through a call, so nothing in it can be trusted. */
export class Crash extends Error {}

export interface Core {
  /** Throws the core's refusal. */
  command(command: object): void
  submit(request: string, client: number, settled: number): void
  /** Commits and answers. Gives the milliseconds after which it must be called again, or -1. */
  finish(): number
}

const WORKER = 0
const FAILED = 2

export async function startCore(wasm: WebAssembly.Module, files: Files, to: Post): Promise<Core> {
  const [encoder, decoder] = [new TextEncoder(), new TextDecoder()]
  const memory = (): ArrayBuffer => exports.memory.buffer
  const bytes = (address: number, length: number) => new Uint8Array(memory(), address >>> 0, length)
  let outcome = ''

  const instance = await WebAssembly.instantiate(wasm, {
    files: files.imports(memory),
    host: {
      wall_ms: () => Date.now(),
      monotonic_ms: () => performance.now(),
      post(client: number, text: number, length: number) {
        const message = decoder.decode(bytes(text, length))
        if (client === WORKER) outcome = message
        else to.post(client, message)
      },
      wake: (client: number) => to.wake(client),
    },
    // What sqlite-wasm-rs asks of its host. Nothing waits for a lock, and no SQL asks for local time.
    env: {
      sqlite_wasm_sleep() {},
      sqlite_wasm_tz_offset: () => 1,
      sqlite_wasm_now_ms(into: number) {
        new DataView(memory()).setBigInt64(into >>> 0, BigInt(Date.now()), true)
        return 0
      },
      sqlite_wasm_random(into: number, length: number) {
        crypto.getRandomValues(bytes(into, length))
        return 0
      },
    },
  })
  const exports = instance.exports as unknown as Exports

  function lend(text: string): [number, number] {
    const encoded = encoder.encode(text)
    const address = exports.reserve(encoded.length)
    bytes(address, encoded.length).set(encoded)
    return [address, encoded.length]
  }

  return {
    command(command) {
      enter(() => exports.command(...lend(JSON.stringify(command))))
      const [, kind, error] = JSON.parse(outcome) as [number, number, Refusal]
      if (kind === FAILED) throw new Refusal(error.code, error.message)
    },
    submit: (request, client, settled) =>
      enter(() => {
        if (files.room.needsCheckpoint && exports.checkpoint()) files.room.needsCheckpoint = false
        exports.submit(...lend(request), client, settled)
      }),
    finish: () => enter(() => exports.finish()),
  }
}

function enter<T>(work: () => T): T {
  try {
    return work()
  } catch (cause) {
    throw new Crash('The engine stopped.', { cause })
  }
}
