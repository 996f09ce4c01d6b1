/**
 * An object store as Winnow needs it, on S3 or in a local folder, with retries, and numbered
 * documents that are written conditionally.
 */
package io.winnow.lake.store;
