import { Component, type ReactNode } from 'react'
import { Button } from './Button'
import { EmptyState } from './EmptyState'

interface State {
  error?: Error
}

/** Shows why the database did not open. TalaDB's messages name the way out. */
export class ErrorBoundary extends Component<{ children: ReactNode }, State> {
  override state: State = {}

  static getDerivedStateFromError(error: Error): State {
    return { error }
  }

  override render(): ReactNode {
    const { error } = this.state
    if (!error) return this.props.children
    return (
      <>
        <EmptyState title="Your notes could not be shown" detail={error.message} />
        <Button title="Try again" onPress={() => this.setState({ error: undefined })} />
      </>
    )
  }
}
