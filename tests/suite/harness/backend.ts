export interface Call {
  url: string
  method: string
  /** Names are in lower case. */
  headers: Record<string, string>
  /** The body as it was sent. */
  text: string
  body: any
  init: RequestInit
}

/** A status, an Error to reject with, or 'hold' to keep the request open until `release`. */
export type Answer = number | Error | 'hold'

export type Backend = ReturnType<typeof createBackend>

/** A mock `fetch` that records its calls. Its responses have nothing but a status. */
export function createBackend(endpoint: string, answer: (call: Call) => Answer = () => 200) {
  const backend = {
    endpoint,
    answer,
    calls: [] as Call[],
    held: [] as { call: Call; respond(status: number): void }[],

    async fetch(url: string, init: RequestInit): Promise<{ status: number }> {
      const call = record(url, init)
      backend.calls.push(call)
      const outcome = backend.answer(call)
      if (outcome instanceof Error) throw outcome
      if (outcome !== 'hold') return { status: outcome }
      return new Promise((resolve, reject) => {
        backend.held.push({ call, respond: (status) => resolve({ status }) })
        init.signal?.addEventListener('abort', () => reject(new Error('The request was aborted')))
      })
    },

    /** Answers the requests that are held now. */
    release(status = 200) {
      for (const { respond } of backend.held.splice(0)) respond(status)
    },

    /** Answers 200 from now on, to held requests too. */
    recover() {
      backend.answer = () => 200
      backend.release()
    },

    /** A `webhook` block that reports to this backend. */
    webhook: (options?: object) => ({
      enabled: true,
      endpoint,
      fetch: backend.fetch,
      ...options,
    }),

    /** Each call as 'METHOD id', in the order made; only one document's if `id` is given. */
    log: (id?: string): string[] =>
      backend.calls
        .filter((call) => id === undefined || call.body.id === id)
        .map((call) => `${call.method} ${call.body.id}`),
  }
  return backend
}

/** Gives these answers in turn, and then 200. */
export function inTurn(...answers: Answer[]): () => Answer {
  return () => answers.shift() ?? 200
}

function record(url: string, init: RequestInit): Call {
  const headers = Object.entries(init.headers as Record<string, string>)
  const text = init.body as string
  return {
    url,
    method: init.method as string,
    headers: Object.fromEntries(headers.map(([name, value]) => [name.toLowerCase(), value])),
    text,
    body: JSON.parse(text),
    init,
  }
}
