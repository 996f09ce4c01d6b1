/** Records as Java values, for the few that must be changed before they are written. */
package io.winnow.format.value;
