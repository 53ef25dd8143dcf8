import { entriesOf, Fault, type Rule, shown, string } from './rules'

const NAME = /^[!#$%&'*+.^_`|~0-9A-Za-z-]+$/
const VALUE = /^[\t\x20-\x7e\x80-\xff]*$/

const SET_BY_TALADB = /^(idempotency-key|webhook-(id|timestamp|signature))$/i
// fetch fails on these as it does on a dead network, so events would be retried for ever.
const SET_BY_HTTP =
  /^(content-length|transfer-encoding|host|connection|keep-alive|upgrade|expect)$/i

export const headers: Rule<Record<string, string>> = (value, path) => {
  const spellings = new Map<string, string>()
  const checked = entriesOf(value, path, 'a plain object of header names and values').map(
    ([name, item]): [string, string] => {
      const at = `${path}.${shown(name)}`
      if (!NAME.test(name)) {
        throw new Fault(`"${at}" is not a header name. Use letters, digits and hyphens.`)
      }
      if (SET_BY_TALADB.test(name) || SET_BY_HTTP.test(name)) {
        const owner = SET_BY_HTTP.test(name) ? 'the HTTP client' : 'TalaDB'
        throw new Fault(`"${at}" is a header that ${owner} controls. Remove it.`)
      }
      const earlier = spellings.get(name.toLowerCase())
      if (earlier) throw new Fault(`"${at}" is the same header as "${earlier}". Keep one.`)
      spellings.set(name.toLowerCase(), name)

      const text = string(item, at)
      if (!VALUE.test(text)) {
        throw new Fault(
          `"${at}" holds a line break, a control character or a character beyond Latin-1, ` +
            'which a header cannot carry. Remove it, or percent-encode the value.',
        )
      }
      return [name, text]
    },
  )
  return Object.fromEntries(checked)
}
