import type { ComponentProps, ReactNode } from 'react';

type Props = Omit<ComponentProps<'form'>, 'onSubmit'> & { onSubmit: (form: HTMLFormElement) => unknown };

/** A form that stays on the page. React's own `action` would clear its fields, even after a refusal. */
export function Form({ onSubmit, ...props }: Props): ReactNode {
  return (
    <form
      {...props}
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit(event.currentTarget);
      }}
    />
  );
}
