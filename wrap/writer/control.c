#include "wrap/writer/control.h"

#include "wrap/protocol.h"

#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>

const gt_control *gt_control_listen(void)
{
    static gt_control heard;
    int news = 0;
    ssize_t got = 0;
    while ((got = recv(GT_FD_CONTROL, &news, sizeof news, MSG_DONTWAIT)) == sizeof news) {
        heard.sigterms += news == GT_NEWS_SIGTERM;
        if (news != GT_NEWS_SIGTERM)
            snprintf(heard.ended, sizeof heard.ended, WIFEXITED(news) ? "exit %d" : "signal %d",
                     WIFEXITED(news) ? WEXITSTATUS(news) : WTERMSIG(news));
    }
    heard.is_over = heard.is_over || *heard.ended || got >= 0 || errno != EAGAIN;
    return &heard;
}

/* Each byte wakes the supervisor. */
void gt_control_show_progress(void)
{
    static int64_t shown_ns = -GT_NEVER;
    int64_t now_ns = gt_now(CLOCK_MONOTONIC);
    if (now_ns - shown_ns < 20 * GT_MS)
        return;
    shown_ns = now_ns;
    send(GT_FD_CONTROL, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}
