// The tabs that a worker serves, and the messages that wait to go to each.
import type { FromWorker } from '../messages'
import type { Post } from './core'
import { refusalOf } from './folder'

export interface Client {
  readonly name: string
  /** By which the core knows it. */
  readonly number: number
  readonly handles: Set<number>
  readonly unanswered: Set<number>
  /** Calls whose reply from the core goes to the worker first. */
  readonly intercepted: Map<number, (reply: string) => void>
  readonly waiting: string[]
}

export class Clients implements Post {
  private readonly byName = new Map<string, Client>()
  private readonly byNumber = new Map<number, Client>()
  private lastNumber = 0

  constructor(private readonly send: (message: FromWorker) => void) {}

  all(): Client[] {
    return [...this.byName.values()]
  }

  named(name: string): Client {
    let client = this.byName.get(name)
    if (!client) {
      client = {
        name,
        number: ++this.lastNumber,
        handles: new Set(),
        unanswered: new Set(),
        intercepted: new Map(),
        waiting: [],
      }
      this.byName.set(name, client)
      this.byNumber.set(client.number, client)
    }
    return client
  }

  /** A backup that is under way still needs its reply, to let go of its files. */
  remove(client: Client): void {
    this.byName.delete(client.name)
    if (client.intercepted.size === 0) this.byNumber.delete(client.number)
  }

  post(number: number, message: string): void {
    const client = this.byNumber.get(number)
    if (!client) return
    const call = Number(message.slice(1, message.indexOf(',')))
    const intercept = client.intercepted.get(call)
    if (intercept) {
      client.intercepted.delete(call)
      return intercept(message)
    }
    client.unanswered.delete(call)
    client.waiting.push(message)
  }

  wake(number: number): void {
    const client = this.byNumber.get(number)
    if (!client?.waiting.length) return
    this.send({ client: client.name, batch: `[${client.waiting.splice(0).join(',')}]` })
  }

  resolve(client: Client, call: number, result: unknown): void {
    this.post(client.number, JSON.stringify([call, 0, result]))
    this.wake(client.number)
  }

  reject(client: Client, call: number, error: unknown): void {
    const { code, message } = refusalOf(error)
    client.intercepted.delete(call)
    this.post(client.number, JSON.stringify([call, 2, { code, message }]))
    this.wake(client.number)
  }
}
