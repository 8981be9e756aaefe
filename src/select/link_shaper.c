#include "select/link_shaper.h"

#include "base/basics.h"

#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* A run of netlink attributes, or the contents of one. */
typedef struct {
    const char *start;
    size_t bytes;
} payload;

static payload attribute(payload all, unsigned short type)
{
    struct rtattr a;
    for (size_t at = 0; at + sizeof a <= all.bytes; at += RTA_ALIGN((size_t)a.rta_len)) {
        memcpy(&a, all.start + at, sizeof a);
        if (a.rta_len < sizeof a || a.rta_len > all.bytes - at)
            break;
        if ((a.rta_type & NLA_TYPE_MASK) == type)
            return (payload){all.start + at + sizeof a, a.rta_len - sizeof a};
    }
    return (payload){0};
}

static uint64_t bucket_rate(payload discipline)
{
    const payload kind = attribute(discipline, TCA_KIND), all = attribute(discipline, TCA_OPTIONS);
    if (kind.bytes != sizeof "tbf" || memcmp(kind.start, "tbf", kind.bytes) != 0)
        return 0;
    const payload usual = attribute(all, TCA_TBF_PARMS), wide = attribute(all, TCA_TBF_RATE64);
    struct tc_tbf_qopt options = {0};
    if (usual.bytes >= sizeof options)
        memcpy(&options, usual.start, sizeof options);
    uint64_t bytes = options.rate.rate;
    if (wide.bytes == sizeof bytes)
        memcpy(&bytes, wide.start, sizeof bytes);
    return 8 * bytes;
}

/* The kernel has answered by the time that the question is sent. */
uint64_t shaped_rate(const char *interface)
{
    struct {
        struct nlmsghdr header;
        struct tcmsg subject;
        char attributes[4 * KiB];
    } m = {
        {NLMSG_LENGTH(sizeof m.subject), RTM_GETQDISC, .nlmsg_flags = NLM_F_REQUEST | NLM_F_ECHO},
        .subject = {.tcm_ifindex = (int)if_nametoindex(interface), .tcm_parent = TC_H_ROOT}};
    const int kernel = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    if (kernel < 0)
        return 0;
    const ssize_t asked = m.header.nlmsg_len;
    const ssize_t got =
        send(kernel, &m, (size_t)asked, 0) == asked ? recv(kernel, &m, sizeof m, MSG_DONTWAIT) : -1;
    close(kernel);
    return got > asked && m.header.nlmsg_type == RTM_NEWQDISC
               ? bucket_rate((payload){m.attributes, (size_t)(got - asked)})
               : 0;
}
