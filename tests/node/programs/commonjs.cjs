// The main job from a CommonJS script.
const { openDB } = require('taladb')

const { name, webhook } = JSON.parse(process.argv[2])

openDB(name, { webhook }).then(async (db) => {
  console.log(await db.collection('notes').insert({ _id: 'required' }))
  await db.close()
})
