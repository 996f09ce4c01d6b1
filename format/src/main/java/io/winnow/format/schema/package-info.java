/** The logical schema: types, fields, their column names, and how they widen. */
package io.winnow.format.schema;
