/** What a route returns to answer with another status than 200, and a `Location`. */
export class Located<Body> {
  constructor(
    readonly status: 201 | 307,
    readonly location: string,
    readonly body: Body,
  ) {}
}
