/**
 * Keeps calls in the order in which they were made, although one of them takes several requests.
 * With no such call under way, a call goes straight through.
 */
export class Turnstile {
  held = false
  private queue: (() => void)[] = []
  private next = 0

  pass<T>(call: () => Promise<T>): Promise<T> {
    if (!this.held) return call()
    return new Promise((resolve) => this.queue.push(() => resolve(call())))
  }

  /** Later calls wait until this one ends or calls `release`. */
  hold<T>(call: (release: () => void) => Promise<T>): Promise<T> {
    return this.pass(() => {
      let released = false
      const release = (): void => {
        if (released) return
        released = true
        this.held = false
        while (!this.held && this.next < this.queue.length) this.queue[this.next++]!()
        if (this.next === this.queue.length) [this.queue, this.next] = [[], 0]
      }
      this.held = true
      return call(release).finally(release)
    })
  }
}
