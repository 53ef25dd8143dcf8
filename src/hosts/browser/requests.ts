// The little that a page reads and writes of rust/core/src/protocol.rs.

import type { Failure, Notice, Route } from '../../engine/protocol'

export interface Head {
  route: Route
  call: number
  handle: number
  transaction: number
  operation: string
}

const HEAD = /^(\w) (\d+) (\d+) (\d+) \{"(\w+)"/

export function headOf(request: string): Head {
  const [, route, call, handle, transaction, operation] = HEAD.exec(request)!
  return {
    route: route as Route,
    call: Number(call),
    handle: Number(handle),
    transaction: Number(transaction),
    operation: operation!,
  }
}

export const bodyOf = (request: string): string => request.slice(request.indexOf('{'))

/** What the request's one operation is given. */
export function argumentsOf<T>(request: string): T {
  return Object.values(JSON.parse(bodyOf(request)) as Record<string, T>)[0]!
}

/** An offer to send that asks for the lead: see rust/core/src/writer/control.rs. */
export const leading = (offer: string): string => offer.replace(' 0 {', ' 1 {')

export const replyOf = (call: number, result: unknown): string =>
  JSON.stringify([[call, 0, result]])

export const refusalOf = (call: number, { code, message }: Failure): string =>
  JSON.stringify([[call, 2, { code, message }]])

export const noticeOf = (handle: number, notice: Notice): string =>
  JSON.stringify([[0, handle, notice]])
