const OPS = ['insert', 'update', 'delete']

export class BadEvent extends Error {
  status = 400
}

const isName = (value) => typeof value === 'string' && value !== ''
const isObject = (value) => typeof value === 'object' && value !== null && !Array.isArray(value)

/**
 * Gives the events of a signed body in one shape, whether it is a `webhook` event, a `sync` event
 * or a batch. Only what the signature covers is used: the body and `webhook-id`, not the method.
 */
export function readEvents(body, webhookId) {
  if (Array.isArray(body?.events)) return body.events.map((event) => readEvent(event))
  return [readEvent(body, webhookId)]
}

function readEvent(event, webhookId) {
  if (!isObject(event)) throw new BadEvent('An event must be a JSON object.')
  const { event_id: eventId = webhookId, collection, id, document, changes } = event
  const op = event._taladb_event ?? event.op
  if (![eventId, collection, id].every(isName))
    throw new BadEvent('An event needs event_id, collection and id, as strings.')
  if (!OPS.includes(op)) throw new BadEvent(`op or _taladb_event must be one of ${OPS.join(', ')}.`)
  if (op !== 'delete' && !isObject(document ?? changes))
    throw new BadEvent(`An ${op} needs an object in document or changes.`)
  return { eventId, op, collection, id, document, changes }
}
