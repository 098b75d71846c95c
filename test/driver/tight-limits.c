// Limits that leave room for the link, and then for a session, needn't leave it
// for both at once.
//
// RUN: %cc -c %s -o %t.o
// RUN: (ulimit -s 8192; ulimit -v 262144; %exits 7 %controller %t.o)
// RUN: (ulimit -n 14; %exits 7 %controller %t.o)

__thread char room[1 << 16] = {7};

int main(void) { return room[0]; }
