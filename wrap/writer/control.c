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

void gt_control_show_progress(void)
{
    send(GT_FD_CONTROL, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}
