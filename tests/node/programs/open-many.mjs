// Opens every named file and closes none.
import { openDB } from 'taladb'

const handles = await Promise.all(JSON.parse(process.argv[2]).map((name) => openDB(name)))
console.log(handles.length)
