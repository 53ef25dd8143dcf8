import type { ChannelName, Route } from '../../engine/protocol'
import { argumentsOf, headOf, type Head } from './requests'
import type { Joining, Offer } from './tab-messages'

export type Blocks = Partial<Record<ChannelName, { enabled?: boolean }>>

/** The client's own numbers fit in 32 bits, so it ignores the replies to these. */
let ownCalls = 2 ** 32

/** What a tab has asked of a worker, kept so that the next worker can take its place. */
export class Journal {
  readonly unanswered = new Map<number, { head: Head; request: string }>()
  readonly transactions = new Set<number>()
  readonly watches = new Map<number, string>()
  /** The enabled blocks that this tab has brought, unless a later open turned them off. */
  readonly settings = new Map<ChannelName, { at: number; block: Blocks[ChannelName] }>()
  isOpen = false
  /** The call that last opened the database again. */
  reopening = 0
  private lastCall = 0

  constructor(
    private readonly name: string,
    private readonly handle: number,
  ) {}

  /** Every call below this one has its reply. */
  get settled(): number {
    return this.unanswered.keys().next().value ?? this.lastCall + 1
  }

  asked(head: Head, request: string): void {
    this.lastCall = head.call
    this.unanswered.set(head.call, { head, request })
  }

  answered(call: number, failed: boolean): { head: Head; request: string } | undefined {
    const entry = this.unanswered.get(call)
    if (!entry) return undefined
    this.unanswered.delete(call)
    const { head, request } = entry
    const watch = (): number => argumentsOf<{ watch: number }>(request).watch
    if (head.operation === 'commit' || head.operation === 'rollback') {
      this.transactions.delete(head.transaction)
    } else if (head.operation === 'unwatch') this.watches.delete(watch())
    else if (failed) return entry
    else if (head.operation === 'begin') this.transactions.add(head.transaction)
    else if (head.operation === 'watch') this.watches.set(watch(), request)
    else if (head.operation === 'open') this.isOpen = true
    return entry
  }

  /** Unlike an open, these leave what is captured as it is. */
  offers(): Offer[] {
    return [...this.settings].map(([channel, { at, block }]) => ({
      at,
      channel,
      request: this.ownRequest('s', { attach: { [channel]: block } }),
    }))
  }

  /** Requests that roll back this tab's transactions and take back its offers. */
  withdrawal(): string[] {
    return [
      ...[...this.transactions].map((number) => this.ownRequest('c', { rollback: {} }, number)),
      this.ownRequest('s', { attach: { webhook: {}, sync: {} } }),
    ]
  }

  replay(): Omit<Joining, 'decisions'> {
    const restore: string[] = []
    if (this.isOpen) {
      const open = this.ownRequest('h', { open: { path: this.name, create: false, blocks: {} } })
      this.reopening = headOf(open).call
      restore.push(open, this.ownRequest('c', { attach: {} }), ...this.watches.values())
    }
    return {
      restore,
      offers: this.offers(),
      unanswered: [...this.unanswered.values()].map(({ request }) => request),
      settled: this.settled,
    }
  }

  private ownRequest(route: Route, body: object, transaction = 0): string {
    return `${route} ${ownCalls++} ${this.handle} ${transaction} ${JSON.stringify(body)}`
  }
}
