/** What a route returns to answer with another status than 200, and a `Location`. */
export class Located<Status extends 201 | 307, Body> {
  constructor(
    readonly status: Status,
    readonly location: string,
    readonly body: Body,
  ) {}
}
