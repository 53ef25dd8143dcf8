import { TalaDBError } from '../errors'
import { ignore, type Connection } from './connection'
import type { Route } from './protocol'
import type { Judge, Scope } from './scope'
import { Turnstile } from './turnstile'

export const STALL_MS = 5000

export interface TransactionSettings {
  report: boolean
  flush: boolean
  timeoutMs: number
}

/** One transaction of the core. It asks to begin as soon as it is made. */
class TransactionScope implements Scope {
  readonly report: boolean
  readonly begun: Promise<unknown>
  /** Rejects if the core rolls the transaction back by itself. */
  readonly aborted: Promise<never>
  private readonly number: number
  private readonly turnstile = new Turnstile()
  private reason: TalaDBError | undefined

  constructor(
    private readonly connection: Connection,
    { report, flush, timeoutMs }: TransactionSettings,
  ) {
    this.report = report
    this.number = connection.link.number()
    this.aborted = new Promise((_, reject) => {
      connection.transactions.set(this.number, (reason) => reject((this.reason = reason)))
    })
    this.aborted.catch(ignore)
    this.begun = this.send('c', `{"begin":{"timeoutMs":${timeoutMs},"flush":${flush}}}`)
  }

  send<T>(route: Route, body: string): Promise<T> {
    const { link, handle } = this.connection
    return this.explained(link.call<T>(route, handle, this.number, body))
  }

  private explained<T>(reply: Promise<T>): Promise<T> {
    return reply.catch((error: unknown) => {
      const hasEnded = error instanceof TalaDBError && error.code === 'TRANSACTION_ENDED'
      throw (hasEnded && this.reason) || error
    })
  }

  read<T>(body: string): Promise<T> {
    return this.turnstile.pass(() => this.send('r', body))
  }

  write<T>(body: string): Promise<T> {
    return this.turnstile.pass(() => this.send('w', body))
  }

  writeJudged<T>(preview: string, judge: Judge, body: string): Promise<T> {
    return this.turnstile.hold(async () => {
      await judge(await this.send<object[]>('w', preview))
      return this.send<T>('w', body)
    })
  }

  end(how: 'commit' | 'rollback'): Promise<unknown> {
    return this.turnstile
      .pass(() => this.explained(this.connection.sendWrite('c', this.number, `{"${how}":{}}`)))
      .finally(() => this.connection.transactions.delete(this.number))
  }
}

/** Runs an app's callback in a transaction, which commits unless the callback throws or stalls. */
export function transact<T>(
  connection: Connection,
  settings: TransactionSettings,
  work: (scope: Scope) => T | Promise<T>,
): Promise<T> {
  return connection.turnstile.pass(async () => {
    const scope = new TransactionScope(connection, settings)
    connection.appTransactions++
    try {
      await scope.begun
      const result = await Promise.race([work(scope), scope.aborted])
      await scope.end('commit')
      return result
    } catch (error) {
      await scope.end('rollback').catch(ignore)
      throw error
    } finally {
      connection.appTransactions--
    }
  })
}

/** `Scope.writeJudged` outside an app's transaction: nothing may write between preview and write. */
export function writeJudgedAlone<T>(
  connection: Connection,
  flush: boolean,
  [preview, judge, body]: Parameters<Scope['writeJudged']>,
): Promise<T> {
  return connection.turnstile.hold(async (release) => {
    const scope = new TransactionScope(connection, { report: true, flush, timeoutMs: 6 * STALL_MS })
    try {
      const [, documents] = await Promise.all([scope.begun, scope.send<object[]>('w', preview)])
      const verdict = judge(documents)
      if (verdict) {
        // An async validator may read the database, and must not wait for itself.
        release()
        await Promise.race([verdict, scope.aborted])
      }
    } catch (error) {
      await scope.end('rollback').catch(ignore)
      throw error
    }
    const replies = Promise.all([scope.send<T>('w', body), scope.end('commit')])
    release()
    return (await replies)[0]
  })
}
