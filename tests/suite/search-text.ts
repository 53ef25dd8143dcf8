import { equal, ok, rejects } from './harness/assert'
import { type Context, topic } from './harness/case'
import { idsOf, times } from './harness/documents'

const { cases, test } = topic('text search')
export default cases

/** A collection whose documents have these texts, with their positions as `n`. */
async function indexed(t: Context, texts: unknown[]) {
  const notes = await t.collection(texts.map((text, n) => ({ _id: `${n}`, n, text })))
  await notes.createFtsIndex('text')
  const search = async (query: string, options?: object, filter = {}, topK = 10) =>
    (await notes.searchText('text', query, topK, filter, options)).map((hit) => hit.document.n)
  return { notes, search }
}

test('scores are BM25, and ties keep insertion order', async (t) => {
  const texts = ['fox a b c', 'fox fox', 'fox a', 'fox b', ...times(6, () => 'x y')]
  const { notes, search } = await indexed(t, texts)
  equal(await search('fox'), [1, 2, 3, 0])
  const [{ score }] = await notes.searchText('text', 'fox', 1)
  const expected = (Math.log(6.5 / 4.5) * 2 * 2.2) / (2 + 1.2 * (0.25 + (0.75 * 2) / 2.2))
  ok(Math.abs(score - expected) < 1e-9, `a score of ${expected}, got ${score}`)
})

test('case and accents are ignored in the text and in the query', async (t) => {
  const { search } = await indexed(t, ['Crème BRÛLÉE', 'Straße', 'ΟΔΌΣ', 'Łódź', 'cafe', 'ＡＢＣ'])
  const queries = ['creme brulee', 'STRASSE', 'οδος', 'lodz', 'CAFE\u0301', 'abc']
  for (const [n, query] of queries.entries()) equal(await search(query), [n], query)
})

test('one word is enough unless all are asked for, and only the last is a prefix', async (t) => {
  const { search } = await indexed(t, ['green apple', 'green pear', 'greenhouse'])
  equal(await search('green apple'), [0, 1])
  equal(await search('green apple', { allWords: true }), [0])
  equal(await search('app'), [])
  equal(await search('green APP', { prefix: true, allWords: true }), [0])
  equal(await search('gre app', { prefix: true, allWords: true }), [])
})

test('words are found inside Chinese and Japanese text', async (t) => {
  const texts = ['我喜欢北京的秋天', '東京タワーへ行きます', '南北。京都', '新しいiPhoneのガイド']
  const { search } = await indexed(t, texts)
  const answers = { 北京: [0], 秋: [0], タワー: [1], 京都: [2], iphone: [3], ｶﾞｲﾄﾞ: [3], 京北: [] }
  for (const [query, found] of Object.entries(answers)) equal(await search(query), found, query)
  equal(await search('北京秋天怎么样'), [0])
})

test('a sign is no part of the word beside it', async (t) => {
  const { search } = await indexed(t, ['Apple™ pie', '№5', '1½ cups', '25℃', 'CO₂', '３４'])
  for (const [n, query] of ['apple', '5', '1', '25', 'co2', '34'].entries()) {
    equal(await search(query), [n], query)
  }
})

test('forms of Arabic letters, Arabic digits and the two kana are alike', async (t) => {
  const pairs = [
    ['کتاب', 'كتاب'],
    ['علی', 'علي'],
    ['مدرسة', 'مدرسه'],
    ['١٢٣', '123'],
    ['۴۵', '45'],
    ['ガイド', 'がいど'],
  ]
  const { search } = await indexed(
    t,
    pairs.map(([text]) => text),
  )
  for (const [n, pair] of pairs.entries()) {
    for (const query of pair) equal(await search(query), [n], query)
  }
})

test('the parts of a word with an apostrophe are wanted side by side', async (t) => {
  const { notes, search } = await indexed(t, ["can't go", 'donʼt', 'Don’t', "l'été", 'Anna bakes'])
  for (const query of ["don't", 'donʼt', 'don´t', "'don't'"])
    equal(await search(query), [1, 2], query)
  const answers = { "won't": [], ete: [3], "Anna's": [4] }
  for (const [query, found] of Object.entries(answers)) equal(await search(query), found, query)
  equal(await search("don'", { prefix: true }), [1, 2])
  equal(await notes.count({ text: { $contains: "don't" } }), 2)
})

test('Korean is found at every key on the way to a word', async (t) => {
  const typed = {
    한국어를: 'ㅎ 하 한 한ㄱ 한구 한국 한국ㅇ 한국어 한국얼',
    서울: 'ㅅ 서 성 서우 서울',
    과자: 'ㄱ 고 과 괒 과자',
    달걀: '다 달 닭 달갸 달걀',
  }
  const { search } = await indexed(t, Object.keys(typed))
  for (const [n, steps] of Object.values(typed).entries()) {
    for (const query of steps.split(' ')) {
      for (const allWords of [false, true]) {
        ok((await search(query, { prefix: true, allWords })).includes(n), `a hit for ${query}`)
      }
    }
  }
  const whole = { 하: [], 성: [], 한국: [0], 서울날씨: [1] }
  for (const [query, found] of Object.entries(whole)) equal(await search(query), found, query)
})

test('a word that occurs nowhere does not find texts that share a few letters', async (t) => {
  const { search } = await indexed(t, ['หนาวมาก', 'บ้านของฉัน', 'ประเทศไทย', 'コート'])
  for (const query of ['มะนาว', 'ร้านอาหาร', 'コーヒー']) equal(await search(query), [], query)
  equal(await search('ไทย'), [2])
  equal(await search('ฉันรักประเทศนี้'), [2])
})

test('what FTS5 would read as syntax is only text', async (t) => {
  const { notes, search } = await indexed(t, ['cats not dogs', 'cats', 'near tokens'])
  equal(await search('cats NOT dogs', { allWords: true }), [0])
  for (const query of ['"dogs', '-dogs', '^dogs', '(dogs', "dogs';--", 'dogs\0', 'title:dogs']) {
    equal(await search(query, { prefix: true }), [0], query)
    equal(await notes.count({ text: { $contains: query } }), query === 'title:dogs' ? 0 : 1, query)
  }
  equal(await search('NEAR('), [2])
  for (const query of ['', ' ', '*', '""', 'cat*', 'AND', '😀'])
    equal(await search(query), [], query)
  equal(await search(`${times(1000, (n) => `w${n}`).join(' ')} dogs`), [0])
})

test('the filter applies before the best are chosen', async (t) => {
  const { search } = await indexed(t, [...times(200, () => 'fox'), 'a fox in a long text'])
  equal(await search('fox', {}, { n: { $gte: 199 } }, 2), [199, 200])
  equal(await search('fox', {}, {}, 0), [])
})

test('strings in an array are searched, and other values are not', async (t) => {
  const { search } = await indexed(t, [['red', 7, 'blue'], 7, null, { red: 'red' }])
  equal(await search('red blue', { allWords: true }), [0])
  equal(await search('7'), [])
})

test('$contains wants every whole word, with or without the index', async (t) => {
  const { notes } = await indexed(t, ['Thé vert', 'vert', 'théière verte', '绿茶很好'])
  for (const hadIndex of [true, false]) {
    const containing = async ($contains) => idsOf(await notes.find({ text: { $contains } }))
    equal(await containing('VERT the'), ['0'])
    equal(await containing('绿茶'), ['3'])
    equal(await containing('?'), [])
    await rejects(containing(1), 'INVALID_FILTER', '$contains')
    equal(await notes.dropFtsIndex('text'), hadIndex)
  }
})

test('a search with no index or a bad argument is refused', async (t) => {
  const { notes } = await indexed(t, ['a'])
  await rejects(notes.searchText('title', 'a', 1), 'INVALID_ARGUMENT', 'createFtsIndex')
  await rejects(notes.searchText('text', undefined, 1), 'INVALID_ARGUMENT', 'string')
  await rejects(notes.searchText('text', 'a', -1), 'INVALID_ARGUMENT', 'topK')
  await rejects(notes.searchText('text', 'a'.repeat(8193), 1), 'LIMIT_EXCEEDED', '8 KiB')
})
