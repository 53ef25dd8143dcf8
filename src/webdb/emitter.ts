import { EventEmitter } from 'eventemitter3'
import { warn } from '../warn'

/** An emitter whose listeners cannot break the work that it reports. */
export class Emitter<Events extends object> extends EventEmitter<Events> {
  /** @internal Tells whether anyone listened. */
  announce<Name extends EventEmitter.EventNames<Events>>(
    name: Name,
    ...args: EventEmitter.EventArgs<Events, Name>
  ): boolean {
    try {
      return this.emit(name, ...args)
    } catch (error) {
      warn(`A listener of "${String(name)}" threw.`, error)
      return true
    }
  }
}
