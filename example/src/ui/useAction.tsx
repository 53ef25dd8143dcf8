import { type ReactNode, useState } from 'react'
import { Label } from './Label'

export interface Action {
  busy: boolean
  /** Why the last run failed, ready to render. */
  failure: ReactNode
  run(work: () => Promise<unknown>): void
}

/** Runs what a button starts, so that a failure is shown and a second press can be refused. */
export function useAction(): Action {
  const [busy, setBusy] = useState(false)
  const [message, setMessage] = useState<string>()
  return {
    busy,
    failure: message !== undefined && (
      <Label role="alert" tone="danger">
        {message}
      </Label>
    ),
    run(work) {
      setBusy(true)
      setMessage(undefined)
      work()
        .catch((error: Error) => setMessage(error.message))
        .finally(() => setBusy(false))
    },
  }
}
