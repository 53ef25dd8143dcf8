import { type ReactNode, useState } from 'react'
import { KeyboardAvoidingView, Modal, StyleSheet, TextInput, View } from 'react-native'
import { SafeAreaProvider } from 'react-native-safe-area-context'
import type { Stored } from 'taladb'
import { useTalaDB } from 'taladb/react'
import { Button } from '../ui/Button'
import { Card } from '../ui/Card'
import { Label } from '../ui/Label'
import { layout, Page } from '../ui/Page'
import { space, typography, useColors } from '../ui/theme'
import { useAction } from '../ui/useAction'
import { type Note, NOTES } from './note'

interface Props {
  /** Undefined for a new note. */
  note: Stored<Note> | undefined
  onClose(): void
}

export function NoteEditor({ note, onClose }: Props): ReactNode {
  const colors = useColors()
  const notes = useTalaDB().collection<Note>(NOTES)
  const [title, setTitle] = useState(note?.title ?? '')
  const [body, setBody] = useState(note?.body ?? '')
  const [confirming, setConfirming] = useState(false)
  const { busy, failure, run } = useAction()
  const changed = title.trim() !== (note?.title ?? '') || body !== (note?.body ?? '')

  // The editor closes only once the write has committed, so a failure leaves the text on screen.
  function save(): void {
    if (busy) return
    run(async () => {
      const fields = { title: title.trim(), body, editedAt: new Date() }
      if (changed && note) await notes.updateOne({ _id: note._id }, { $set: fields })
      else if (changed) await notes.insert(fields)
      onClose()
    })
  }

  function remove(_id: string): void {
    run(() => notes.deleteOne({ _id }).then(onClose))
  }

  // Android's back button saves. A modal is a window of its own, with its own safe area.
  return (
    <Modal animationType="slide" onRequestClose={save}>
      <SafeAreaProvider>
        <Page>
          <KeyboardAvoidingView behavior="padding" style={layout.fill}>
            <View style={styles.bar}>
              <Button title="Cancel" onPress={onClose} />
              <View style={layout.fill} />
              {note && <Button title="Delete" kind="danger" onPress={() => setConfirming(true)} />}
              <Button title="Save" kind="primary" disabled={busy || !changed} onPress={save} />
            </View>
            <View style={layout.list}>
              {failure}
              {note && confirming && (
                <Card>
                  <Label role="alert">Delete this note here and on the server?</Label>
                  <View style={layout.actions}>
                    <Button title="Keep it" onPress={() => setConfirming(false)} />
                    <Button title="Delete note" kind="danger" onPress={() => remove(note._id)} />
                  </View>
                </Card>
              )}
              <TextInput
                aria-label="Title"
                placeholder="Title"
                placeholderTextColor={colors.muted}
                autoFocus={!note}
                value={title}
                onChangeText={setTitle}
                style={[typography.title, styles.field, { color: colors.text }]}
              />
              <TextInput
                aria-label="Text"
                placeholder="Start writing"
                placeholderTextColor={colors.muted}
                multiline
                value={body}
                onChangeText={setBody}
                style={[typography.body, styles.field, styles.body, { color: colors.text }]}
              />
            </View>
          </KeyboardAvoidingView>
        </Page>
      </SafeAreaProvider>
    </Modal>
  )
}

const styles = StyleSheet.create({
  bar: { flexDirection: 'row', paddingVertical: space.m, paddingRight: space.l },
  // The caret shows the focus. A browser's own ring would box in the whole page.
  field: { outlineStyle: 'solid', outlineWidth: 0 },
  body: { flex: 1, textAlignVertical: 'top' },
})
