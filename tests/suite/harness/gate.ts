/** A promise that the test resolves, to hold a callback at a chosen point. */
export function gate() {
  let open!: () => void
  const opened = new Promise<void>((resolve) => (open = resolve))
  return { open, opened }
}

/** Starts a transaction, and keeps it open after `work` until `end` is called. */
export async function heldTransaction(db: any, work: (tx: any) => unknown) {
  const [worked, ending] = [gate(), gate()]
  const done = db.transaction(async (tx: any) => {
    await work(tx)
    worked.open()
    await ending.opened
  })
  await Promise.race([worked.opened, done])
  return {
    end() {
      ending.open()
      return done
    },
  }
}
