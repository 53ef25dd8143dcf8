// What a server renders with.
export { openDB } from 'taladb'
export { WebDB } from 'taladb/webdb'
