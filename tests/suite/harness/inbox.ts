import { ok } from './assert'

/** How the receiver answers. The first rule that fits a request applies; with none, it says 200. */
export interface Rule {
  /** Fits only requests with this method. */
  method?: string
  /** Fits only requests to this path below the inbox's URL. */
  path?: string
  /** Fits only this many requests. */
  times?: number
  status?: number
  headers?: Record<string, string>
  body?: string
  /** Keeps the answer back until `release`. */
  hold?: boolean
  /** Cuts the connection instead of answering, after the request has been recorded. */
  drop?: boolean
}

export interface Arrival {
  method: string
  path: string
  /** Names are in lower case. */
  headers: Record<string, string>
  /** The body as it was sent. */
  text: string
  body: any
}

export type Inbox = Awaited<ReturnType<typeof createInbox>>

/** Makes an inbox at the real HTTP server of tests/support/receiver.mjs. */
export async function createInbox(receiver: string) {
  async function control(method: string, path: string, body?: unknown) {
    const response = await fetch(`${receiver}/control${path}`, {
      method,
      body: method === 'GET' ? undefined : JSON.stringify(body ?? {}),
    })
    const text = await response.text()
    ok(response.status === 200, `the receiver to accept ${path}, got ${response.status} ${text}`)
    return JSON.parse(text)
  }

  const { id } = await control('POST', '')
  return {
    url: `${receiver}/inbox/${id}`,
    script: (...rules: Rule[]) => control('POST', `/${id}/script`, rules),
    release: () => control('POST', `/${id}/release`),
    connections: (): Promise<number> => control('GET', `/${id}/connections`),
    async requests(): Promise<Arrival[]> {
      const arrivals = await control('GET', `/${id}/requests`)
      return arrivals.map((arrival: Arrival) => ({
        ...arrival,
        text: arrival.body,
        body: arrival.body === '' ? undefined : JSON.parse(arrival.body),
      }))
    },
  }
}
