// Serves the clients of one database, in the order in which their messages came.
import type { FromWorker, ToWorker } from '../messages'
import { backUp } from './backup'
import { type Client, Clients } from './clients'
import { type Core, Crash, startCore } from './core'
import { Files } from './files'
import { Refusal } from './folder'
import { Store } from './store'

export type ClientMessage = Extract<ToWorker, { client: string }>

interface HostRequest {
  open?: { create: boolean; blocks: object }
  close?: object
}

const HEAD = /^(\w) (\d+) (\d+) (\d+) /
/** The requests that may commit more data. Deletes, `clear` and delivery are how space is freed. */
const FILLS = /^[^{]*\{"(insert|modify|create\w+|resync|retry|commit)"/
const LATER_PAGE = /^[^{]*\{"page":\{"cursor":\d+\}/
const WRITE = /[wu]/
const READ = /[rbg]/
const LONGEST_TIMER_MS = 2 ** 31 - 1

const CURSOR_LOST = new Refusal(
  'DATABASE_CLOSED',
  'The iteration was cut off, because the tab or worker that had the file went away. ' +
    'The database is still open: start the iteration again.',
)

export class Server {
  private readonly backups = new Set<Promise<void>>()
  private readonly turn = new MessageChannel()
  private isFinishDue = false
  private timer: ReturnType<typeof setTimeout> | undefined
  private lastBackup = 0
  private hasCrashed = false

  static async start(
    wasm: WebAssembly.Module,
    name: string,
    send: (message: FromWorker) => void,
  ): Promise<Server> {
    const [files, clients] = [new Files(), new Clients(send)]
    const core = await startCore(wasm, files, clients)
    return new Server(core, files, clients, new Store(name, core, files), send)
  }

  private constructor(
    private readonly core: Core,
    private readonly files: Files,
    private readonly clients: Clients,
    private readonly store: Store,
    private readonly send: (message: FromWorker) => void,
  ) {
    this.turn.port1.onmessage = () => this.finish()
  }

  /** The next message must wait until this has settled. */
  async receive(message: ClientMessage): Promise<void> {
    if (this.hasCrashed) return
    const client = this.clients.named(message.client)
    if ('gone' in message) return this.bury(client).catch(() => this.crash())

    const [head = '', route = '', ...numbers] = HEAD.exec(message.request) ?? []
    const [call = 0, handle = 0, transaction] = numbers.map(Number)
    client.unanswered.add(call)
    try {
      if (route === 'h') {
        const request = JSON.parse(message.request.slice(head.length)) as HostRequest
        this.clients.resolve(client, call, await this.serve(client, handle, request))
      } else if (!client.handles.has(handle)) {
        throw new Refusal('DATABASE_CLOSED', 'The database is closed. Open it again to use it.')
      } else if (transaction === 0 && message.request.startsWith('{"backup":', head.length)) {
        await this.startBackup(client, call, head, message)
      } else {
        if (WRITE.test(route)) await this.store.checkPresent()
        if (LATER_PAGE.test(message.request)) this.explainLostCursor(client, call)
        this.files.room.isFilling ||= FILLS.test(message.request)
        this.core.submit(message.request, client.number, message.settled)
        if (READ.test(route) && !this.isFinishDue) this.finish()
        else this.finishSoon()
      }
    } catch (error) {
      if (error instanceof Crash) this.crash([client, call])
      else this.clients.reject(client, call, error)
    }
  }

  /** The handle is open, so a cursor that the core calls closed was an earlier worker's. */
  private explainLostCursor(client: Client, call: number): void {
    client.intercepted.set(call, (reply) => {
      const isLost = reply.startsWith(`[${call},2,{"code":"DATABASE_CLOSED"`)
      if (isLost) this.clients.reject(client, call, CURSOR_LOST)
      else this.clients.post(client.number, reply)
    })
  }

  private async serve(client: Client, handle: number, request: HostRequest): Promise<unknown> {
    if (request.close) return this.close(client, handle)
    if (!request.open) throw new Refusal('INTERNAL', 'A worker only opens and closes its file.')
    this.core.command({ check: request.open.blocks })
    await this.store.open(request.open.create)
    this.core.command({ introduce: { client: client.number, name: client.name } })
    client.handles.add(handle)
    return handle
  }

  private async close(client: Client, handle: number): Promise<boolean> {
    if (!client.handles.delete(handle)) return false
    this.core.command({ release: { client: client.number, handle } })
    this.finish()
    if (!this.hasCrashed && this.clients.all().every(({ handles }) => handles.size === 0)) {
      await Promise.all(this.backups)
      this.store.close()
    }
    return true
  }

  private async bury(client: Client): Promise<void> {
    for (const handle of client.handles) await this.close(client, handle)
    this.core.command({ forget: { name: client.name } })
    this.clients.remove(client)
  }

  /**
   * Settles once the core has the request, so that the copy holds no later write. The copy itself
   * may have to wait for a transaction, whose messages must get through meanwhile.
   */
  private startBackup(
    client: Client,
    call: number,
    head: string,
    { request, settled }: { request: string; settled: number },
  ): Promise<void> {
    const { backup } = JSON.parse(request.slice(head.length)) as { backup: { path: string } }
    const path = `backup${++this.lastBackup}`
    return new Promise((submitted) => {
      const copy = async () => {
        const reply = await new Promise<string>((resolve) => {
          client.intercepted.set(call, resolve)
          this.core.submit(head + JSON.stringify({ backup: { path } }), client.number, settled)
          this.finishSoon()
          submitted()
        })
        const [, , error] = JSON.parse(reply) as [number, number, Refusal | null]
        if (error) throw new Refusal(error.code, error.message)
      }
      const done: Promise<void> = backUp(this.files, backup.path, path, copy)
        .then(() => this.clients.resolve(client, call, null))
        .catch((error: unknown) => {
          if (error instanceof Crash) this.crash([client, call])
          else this.clients.reject(client, call, error)
        })
        .finally(() => {
          this.backups.delete(done)
          submitted()
        })
      this.backups.add(done)
    })
  }

  /** Goes behind the messages that have already come, so that their writes share one commit. */
  private finishSoon(): void {
    if (!this.isFinishDue) this.turn.port2.postMessage(null)
    this.isFinishDue = true
  }

  private finish(): void {
    if (this.hasCrashed) return
    this.isFinishDue = false
    clearTimeout(this.timer)
    try {
      const ms = this.core.finish()
      this.files.room.isFilling = false
      if (ms >= 0) this.timer = setTimeout(() => this.finish(), Math.min(ms, LONGEST_TIMER_MS))
    } catch {
      this.crash()
    }
  }

  /** Calls that are not rejected will be sent again, so without a suspect none may be spared. */
  private crash(suspect?: [Client, number]): void {
    this.hasCrashed = true
    const error = new Refusal(
      'INTERNAL',
      'The engine met a bug or ran out of memory, and gave up this call. ' +
        'If it was a write, check whether it took effect. Please report it.',
    )
    for (const client of this.clients.all()) {
      this.clients.wake(client.number)
      for (const call of client.unanswered) {
        const isSuspect = !suspect || (suspect[0] === client && suspect[1] === call)
        if (isSuspect) this.clients.reject(client, call, error)
      }
    }
    this.send({ crashed: true })
  }
}
