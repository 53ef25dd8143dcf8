// The client's side of rust/core/src/protocol.rs.

import type { ErrorCode } from '../errors'
import type { DeliveryStatus } from '../types/delivery'

/** Host, sender, control, write, unflushed write, read, read behind writes, and lookup. */
export type Route = 'h' | 's' | 'c' | 'w' | 'u' | 'r' | 'b' | 'g'

export type ChannelName = 'webhook' | 'sync'

export interface Failure {
  code: ErrorCode
  message: string
}

export type Notice =
  | { status: [ChannelName, DeliveryStatus] }
  | { wake: ChannelName }
  | { cleared: ChannelName }
  | { headers: [ChannelName, epoch: number] }
  | { changed: number[] }
  | { aborted: [transaction: number, reason: Failure] }

export interface HttpRequest {
  ticket: number
  method: string
  url: string
  headers: [string, string][]
  body: string
  timeoutMs: number
  needsNewHeaders: boolean
}

export interface Work {
  requests: HttpRequest[]
  wakeIn: number | null
}

export type Outcome =
  | {
      answered: { status: number; retryAfter?: string | null | undefined; url?: string | undefined }
    }
  | { failed: string }
  | { noHeaders: string }
  | 'sameHeaders'
  | 'withdrawn'
