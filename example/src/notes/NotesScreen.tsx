import { type ReactNode, useState } from 'react'
import { FlatList, StyleSheet, TextInput, View } from 'react-native'
import type { Stored } from 'taladb'
import { Button } from '../ui/Button'
import { EmptyState } from '../ui/EmptyState'
import { layout } from '../ui/Page'
import { space, TOUCH_SIZE, typography, useColors } from '../ui/theme'
import type { Note } from './note'
import { NoteEditor } from './NoteEditor'
import { NoteRow } from './NoteRow'
import { useNotes } from './useNotes'

export function NotesScreen({ unsent }: { unsent: ReadonlySet<string> }): ReactNode {
  const colors = useColors()
  const [search, setSearch] = useState('')
  const [editing, setEditing] = useState<Stored<Note> | 'new'>()
  const { notes, error } = useNotes(search)

  const empty = error ? (
    <EmptyState title="The search failed" detail={error.message} />
  ) : search.trim() ? (
    <EmptyState title="No matches" detail={`No note contains “${search.trim()}”.`} />
  ) : (
    <EmptyState title="No notes yet" detail="Write one. It is saved here first, online or not." />
  )

  return (
    <>
      <View style={[layout.row, styles.tools]}>
        <TextInput
          role="searchbox"
          aria-label="Search notes"
          placeholder="Search"
          placeholderTextColor={colors.muted}
          autoCapitalize="none"
          autoCorrect={false}
          enterKeyHint="search"
          value={search}
          onChangeText={setSearch}
          style={[
            styles.search,
            { color: colors.text, backgroundColor: colors.card, borderColor: colors.line },
          ]}
        />
        <Button title="New note" kind="primary" onPress={() => setEditing('new')} />
      </View>
      <FlatList
        data={notes}
        extraData={unsent}
        keyExtractor={(note) => note._id}
        renderItem={({ item }) => (
          <NoteRow note={item} unsent={unsent.has(item._id)} onOpen={setEditing} />
        )}
        ListEmptyComponent={notes && empty}
        keyboardShouldPersistTaps="handled"
        keyboardDismissMode="on-drag"
        contentContainerStyle={layout.list}
      />
      {editing && (
        <NoteEditor
          note={editing === 'new' ? undefined : editing}
          onClose={() => setEditing(undefined)}
        />
      )}
    </>
  )
}

const styles = StyleSheet.create({
  tools: { paddingHorizontal: space.l, paddingBottom: space.m },
  search: {
    flex: 1,
    minWidth: 0,
    minHeight: TOUCH_SIZE,
    paddingHorizontal: space.l,
    borderRadius: TOUCH_SIZE / 2,
    borderWidth: StyleSheet.hairlineWidth,
    fontSize: typography.body.fontSize,
  },
})
