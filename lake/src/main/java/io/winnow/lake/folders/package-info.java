/** A table of folders: it is listed, and changed by recorded plans that only roll forward. */
package io.winnow.lake.folders;
